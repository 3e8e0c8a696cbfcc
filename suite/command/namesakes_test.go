//go:build unix

package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/redact"
	"github.com/promptopt/promptopt/suite/command"
)

func idsOf(s *command.Suite) string {
	var ids []string
	for _, e := range s.Evals {
		ids = append(ids, e.ID)
	}
	return strings.Join(ids, "; ")
}

func TestJUnitNamesakes(t *testing.T) {
	t.Parallel()
	p := newProject(t, `-- run.sh --
good='<testcase classname="c" name="row"/>' bad='<testcase classname="c" name="row"><failure message="wrong"/></testcase>'
last=$good; grep -q SHORT system.md && last=
retried='<testcase name="retried"/>'; grep -q tests system.md || retried="<testcase name=\"retried\"><failure/></testcase>$retried"
big="<testsuite name=\"$PWD/big\"><testcase name=\"model\"/></testsuite>"
small='<testsuite name="sk-hunter2"><testcase name="model"><failure/></testcase></testsuite>'
both=$big$small; grep -q SWAP system.md && both=$small$big
echo "<testsuites><testsuite>$good$good$bad$good$last$retried</testsuite><testsuite name=\"$$\"><testcase name=\"only\"/></testsuite>$both</testsuites>" > $1
`)
	p.Redactor = redact.Values("KEY", "sk-hunter2")
	s := junit("run.sh")
	s.Critical, s.Exclude = []string{"c::row"}, []string{"row #2"}
	loaded := p.load(s)
	equal(t, idsOf(loaded), "c::row; c::row #3; c::row #4; c::row #5; model [[redacted KEY]]; model [big]; only; retried; retried #2")
	for _, e := range loaded.Evals {
		equal(t, e.Critical, strings.HasPrefix(e.ID, "c::row"))
	}
	p.expect(loaded, p.version("SWAP"), "c::row | pass", "row #3 | fail | wrong", "row #4 | pass", "[big] | pass", "KEY | fail", "only | pass", "retried | fail")
	p.expect(loaded, p.version("tests"), "retried | pass", "retried #2 | pass")
	p.expect(loaded, p.version("SHORT"), "c::row | pass", "row #5 | error | no result")
}

func TestGoNamesakesAndOrder(t *testing.T) {
	t.Parallel()
	p := fromTestdata(t, "go-ordered")
	s := command.Settings{Runner: "go", TimeLimit: time.Minute}
	const twin, row = "example.com/agent.TestTwin", "example.com/agent.TestRows/row"
	loaded := p.load(s)
	p.expect(loaded, p.version(), twin+" | fail | inner", "TestTwin #2 | pass")

	s.Subtests = true
	loaded = p.load(s)
	p.expect(loaded, p.version(), "row#02 | pass")
	p.expect(loaded, p.version(), row+" | pass", "row#01 | fail | a bad row", "example.com/agent.TestRows/path | pass", "deeper | fail")
	p.expect(loaded, p.version(), "TestSteps/second | pass")
	p.expect(loaded, p.version(), "TestFollows | pass |  | otter")
}
