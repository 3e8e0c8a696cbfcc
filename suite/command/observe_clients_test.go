//go:build integration && linux

package command_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
)

// cutModel hangs up in the middle of a stream.
func cutModel(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"Hel"}}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

const pythonFaults = `
-- test_agent.py --
import asyncio, contextlib, json

URL, CUT = "%s/chat/completions", "%s/chat/completions"

def body(word, **more):
    return {"model": "agent", "messages": [{"role": "system", "content": open("system.md").read()}, {"role": "user", "content": word}], **more}
%s
def test_plain(): assert "Hello" in post(URL, body("plain"))
def test_stream(): assert "[DONE]" in post(URL, body("stream", stream=True))

def fail(url):
    with contextlib.suppress(Exception):
        post(url, body("fail", stream=True))

def test_cut(): fail(CUT)
def test_refused(): fail("http://127.0.0.1:1/v1/chat/completions")
def test_secure(): fail(URL.replace("http", "https"))
`

// TestClientsOfSDKs takes each HTTP client from an SDK that installs it.
func TestClientsOfSDKs(t *testing.T) {
	if !onlyLoopback(t) {
		return
	}
	for _, c := range []struct{ name, sdk, post string }{
		{"requests", "agents", `
import requests
def post(url, body): return requests.post(url, json=body, timeout=30).text`},
		{"aiohttp", "adk", `
import aiohttp
def post(url, body):
    async def send():
        async with aiohttp.ClientSession() as session, session.post(url, data=aiohttp.JsonPayload(body)) as reply:
            return await reply.text()
    return asyncio.run(send())`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !slices.Contains(wantedSDKs(), c.sdk) {
				t.Skip("TEST_SDKS does not name", c.sdk)
			}
			p := newProject(t, fmt.Sprintf(pythonFaults, echoModel(t), cutModel(t), c.post))
			python := filepath.Join(os.Getenv("TEST_RUNNERS"), "sdk-"+c.sdk, "bin/python")
			s := p.load(command.Settings{Runner: "pytest", Command: []string{python, "-m", "pytest"}})
			p.expectOwnCalls(s, "plain", "stream")
			p.expect(s, p.version(), "cut | error | cut short", "refused | error | 127.0.0.1:1", "secure | error | https://", "plain | pass")
		})
	}
}

// The mock is a socket that never connects, as that of nock and msw is.
const nodeFaults = `
-- agent.test.js --
const http = require("node:http");
const net = require("node:net");

const post = (url, options) => new Promise((done) => http
  .request(url + "/chat/completions", { method: "POST", ...options }, (reply) => reply.on("error", () => {}).resume())
  .on("error", () => {}).on("close", done)
  .end(JSON.stringify({ model: "agent", stream: true, messages: [{ role: "user", content: "Hi" }] })));

function mock(answer) {
  const socket = Object.assign(new net.Socket(), { connect() {}, _read() {}, _writeGeneric: (...args) => args[3]() });
  return { createConnection: () => (setTimeout(answer, 20, socket), socket) };
}

test("plain", () => post("%[1]s"));
test("cut", () => post("%[2]s"));
test("refused", () => post("http://127.0.0.1:1/v1"));
test("mocked_status", () => post("%[1]s", mock((socket) => socket.push("HTTP/1.1 503 Down\r\nContent-Length: 0\r\n\r\n"))));
test("mocked_error", () => post("%[1]s", mock((socket) => socket.destroy(Object.assign(new Error("reset"), { code: "ECONNRESET" })))));
-- package.json --
{}
`

func TestTellsAFaultFromAMockInNode(t *testing.T) {
	t.Parallel()
	p := newProject(t, fmt.Sprintf(nodeFaults, echoModel(t), cutModel(t)))
	s := p.load(command.Settings{Runner: "vitest", Args: []string{"--globals"}})
	p.expect(s, p.version(), "cut | error | cut short", "refused | error | ECONNREFUSED", "plain | pass")
	for _, r := range p.run(s, p.version(), "mocked_status", "mocked_error") {
		if r.Outcome != suite.Pass || r.Usage.Calls != 0 {
			t.Errorf("got %+v", r)
		}
	}
}
