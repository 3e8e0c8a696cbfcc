//go:build integration && linux

package command_test

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
	"github.com/promptopt/promptopt/suite/proxy"
)

// The agents use the openai packages that .ci/runners/with installs.
const azureAgents = `-- agent.py --
import os, sys, openai
if os.path.exists(".env"):
    for line in open(".env"):
        os.environ.setdefault(*line.strip().split("=", 1))
client = {
    "key": openai.AzureOpenAI,
    "token": lambda: openai.AzureOpenAI(azure_ad_token_provider=lambda: "entra-token"),
    "module": lambda: openai,
}[sys.argv[1]]()
client.chat.completions.create(model="d", messages=[{"role": "system", "content": open("system.md").read()}, {"role": "user", "content": "Hi"}])
-- agent.cjs --
const { AzureOpenAI } = require("openai");
const client = new AzureOpenAI(process.argv[2] === "endpoint" ? { endpoint: process.env.AZURE_OPENAI_ENDPOINT } : {});
const system = require("fs").readFileSync("system.md", "utf8");
client.chat.completions.create({ model: "d", messages: [{ role: "system", content: system }, { role: "user", content: "Hi" }] });
`

func TestAzureThroughTheProxy(t *testing.T) {
	for name := range strings.FieldsSeq("OPENAI_BASE_URL OPENAI_API_BASE OPENAI_API_KEY OPENAI_API_TYPE AZURE_OPENAI_ENDPOINT AZURE_OPENAI_AD_TOKEN") {
		t.Setenv(name, "") // which restores it after the test
		check(t, os.Unsetenv(name))
	}
	t.Setenv("AZURE_OPENAI_API_KEY", "azure-key")
	t.Setenv("OPENAI_API_VERSION", "2024-10-21")
	t.Setenv("NODE_PATH", os.Getenv("TEST_RUNNERS")+"/typescript-agent/node_modules")
	const python, node = "python agent.py $0", "node agent.cjs $0 2>&1 | grep Error: && exit 1; exit 0"
	for name, c := range map[string]struct {
		script, eval        string
		dotenv              bool
		credential, refusal string
	}{
		"a key":                 {script: python, eval: "key", credential: "azure-key"},
		"an Entra token":        {script: python, eval: "token", credential: "Bearer entra-token"},
		"the module's client":   {script: python, eval: "module", credential: "azure-key"},
		"Node":                  {script: node, eval: "key", credential: "azure-key"},
		"Node with an endpoint": {script: node, eval: "endpoint", refusal: "leave that option out"},
		"a .env file":           {script: python, eval: "key", dotenv: true, refusal: "does not read AZURE_OPENAI_ENDPOINT from a .env file"},
	} {
		t.Run(name, func(t *testing.T) {
			azure := &simmodel.Server{Record: true, Behaviour: func(simmodel.Request) simmodel.Reply { return simmodel.Text("Hello") }}
			server := httptest.NewServer(azure)
			defer server.Close()
			p, settings := newProject(t, azureAgents), each(c.script, c.eval)
			settings.Proxy = true
			if endpoint := "AZURE_OPENAI_ENDPOINT=" + server.URL + "/"; c.dotenv {
				p.write(".env", endpoint)
			} else {
				settings.Env = []string{endpoint}
			}
			through, err := proxy.New(llm.Endpoint{}, proxy.AnyMaker, p.version())
			check(t, err)
			s, err := p.tryLoad(settings, command.ViaProxy(through, settings))
			check(t, err)

			var r suite.Result
			err = s.Runner.Run(t.Context(), []suite.Request{{Eval: c.eval, Prompt: p.version()}}, func(got suite.Result) { r = got })
			if c.refusal != "" {
				wantError(t, err, c.refusal)
				equal(t, azure.Calls(), 0)
				return
			}
			check(t, err)
			if r.Outcome != suite.Pass || r.Transcript.Render(0) != "user: Hi\nagent: Hello" || r.Usage.Tokens() == 0 || r.Usage.Estimated {
				t.Fatalf("got %+v", r)
			}
			got := azure.Requests()[0]
			equal(t, got.URI, "/openai/deployments/d/chat/completions?api-version=2024-10-21")
			equal(t, got.Header.Get("Api-Key")+got.Header.Get("Authorization"), c.credential)
			check(t, s.Verify(t.Context(), p.version(), ""))
			equal(t, azure.Calls(), 1)
		})
	}
}
