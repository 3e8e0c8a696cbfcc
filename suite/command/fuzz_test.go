package command

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/scratch"
)

// reportOf reads data from whichever file the reader wants.
func reportOf(t *testing.T, read func(*job) report, data string) report {
	j := &job{Settings: &Settings{}, workCopy: &workCopy{Copy: &scratch.Copy{Aside: t.TempDir()}}, tests: []test{{ID: "a"}}, clean: strings.TrimSpace}
	if err := j.prepare(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{junitFile, promptfooFile, reportFile, stdoutFile} {
		if err := os.WriteFile(j.path(name), []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return read(j)
}

// fuzzReader holds that a reader ends, and gives each test once with a known outcome or none.
func fuzzReader(f *testing.F, read func(*job) report, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data string) {
		r := reportOf(t, read, data)
		if data == seed && (len(r.tests) != 2 || r.tests[0].Outcome != suite.Pass || r.tests[1].Outcome != suite.Fail) {
			t.Fatalf("the seed gives %+v", r)
		}
		for _, e := range r.tests {
			if e.ID == "" || r.find(e.test) != e {
				t.Errorf("%+v cannot be found by its key", e)
			}
			if !slices.Contains([]suite.Outcome{"", suite.Pass, suite.Fail, suite.Error, suite.Skip}, e.Outcome) {
				t.Errorf("%+v has no outcome that a trial can have", e)
			}
		}
	})
}

func FuzzJUnit(f *testing.F) {
	fuzzReader(f, readJUnit, `<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite><testcase classname="c" name="a" time="1"/>`+
		`<testcase name="b"><failure message="m"><![CDATA[t]]></failure></testcase></testsuite></testsuites>`)
}

func FuzzGoTest(f *testing.F) {
	fuzzReader(f, readGoTest, `{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestA/x/y","Output":"hi"}
{"Action":"pass","Package":"p","Test":"TestA/x/y"}
{"Action":"pass","Package":"p","Test":"TestA"}
{"Action":"fail","Package":"p","Test":"TestB"}
{"Action":"fail","Package":"p"}`)
}

func FuzzPromptfoo(f *testing.F) {
	fuzzReader(f, readPromptfoo, `{"results":{"results":[{"success":true,"testCase":{"description":"a"}},{"failureReason":1,"response":{"output":[1]},"testCase":{"vars":{"q":"b"}}}]}}`)
}

func FuzzEvents(f *testing.F) {
	fuzzReader(f, readEvents, `{"id":"a","running":true}
{"id":"a","outcome":"pass","seconds":1}
{"id":"b","outcome":"fail","message":"m"}
{"outcome":"error","message":"m"}`)
}
