package review

import (
	"cmp"
	"encoding/xml"
	"fmt"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

// JUnit writes a check as JUnit XML: a case for each eval, and one for the
// verdict, which fails or errs even when no one eval is to blame.
func (r Run) JUnit() ([]byte, error) {
	s := junitSuite{Name: "promptopt " + string(r.Kind), Time: fmt.Sprintf("%.3f", r.Cost.Seconds)}
	verdict := junitCase{Name: "verdict", Class: "promptopt", Out: Line(r.Summary)}
	switch r.Ending {
	case optimizer.Held:
	case optimizer.Regressed:
		verdict.Failure = &junitMessage{Line(r.Summary)}
		s.Failures++
	default:
		verdict.Error = &junitMessage{Line(cmp.Or(r.Why, r.Summary))}
		s.Errors++
	}
	s.Cases = append(s.Cases, verdict)
	for _, e := range cmp.Or(r.Candidate, &Candidate{}).Evals {
		counts := fmt.Sprintf("%s: %s before, %s after", e.Word(), e.Before.Fraction(), e.After.Fraction())
		c := junitCase{Name: Line(e.ID), Class: "promptopt.evals", Out: counts}
		switch e.Status {
		case gate.Fell:
			c.Failure = &junitMessage{counts}
			s.Failures++
		case gate.LeftOut, gate.NothingToLose, "":
			c.Skipped = &junitMessage{counts}
			s.Skipped++
		}
		s.Cases = append(s.Cases, c)
	}
	s.Tests = len(s.Cases)
	out, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: s}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, out), err
}
