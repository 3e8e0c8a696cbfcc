//go:build unix

package command_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
)

// ordered is a runner whose tests leave state for later ones. flaky fails in all but every third of its runs.
const ordered = `-- run.sh --
report=$1; shift
[ $# = 0 ] && set -- apart other opens adds follows red flaky known
says() { grep -q $1 system.md; }
for name; do
	echo $name >> $TALLY
	message=
	case $name in
	opens) says DOWN && message="RateLimitError: slow down" || said=1;;
	adds) [ "$said" ] || message="KeyError: said"; added=1;;
	follows) [ "$added" ] && ! says BREAK || message=wrong;;
	red) says tests || message=wrong;;
	flaky) echo >> $TALLY.flaky; [ $(($(wc -l < $TALLY.flaky) % 3)) = 1 ] || message=unlucky;;
	known) [ "$said" ] || message="KeyError: said";;
	esac
	cases="$cases<testcase name=\"$name\">${message:+<failure message=\"$message\"/>}</testcase>"
done
echo "<testsuite>$cases</testsuite>" > $report
`

func orderedSuite(t *testing.T) (p *project, s command.Settings, ran func() string) {
	t.Parallel()
	p, s = newProject(t, ordered), junit("run.sh")
	p.State = filepath.Join(t.TempDir(), "state")
	s.Env, ran = tally(t)
	return p, s, ran
}

func TestADependentTestRunsAfterThoseItNeeds(t *testing.T) {
	p, s, ran := orderedSuite(t)
	s.Name, s.Inverted = "cli", []string{"known"}
	// A candidate that breaks it either way does not hide what it needs.
	p.expect(p.load(s), p.version("BREAK"), "follows | fail")
	loaded := p.load(s)
	ran()
	for range 2 { // no trial uses an earlier one's turns
		p.expect(loaded, p.version(), "follows | pass")
		equal(t, ran(), "opens adds follows")
	}
	p.expect(loaded, p.version(), "follows | pass", "opens | pass")
	equal(t, ran(), "opens adds follows")
	p.expect(loaded, p.version("DOWN"), "adds | error | It depends on opens, which had an error: RateLimitError")
	p.expect(loaded, p.version(), "known | fail | still fails")
}

func TestIndependentTestsStayAlone(t *testing.T) {
	p, s, ran := orderedSuite(t)
	loaded := p.load(s)
	ran()
	p.expect(loaded, p.version(), "other | pass")
	p.expect(loaded, p.version(), "red | fail")
	p.expect(loaded, p.version("one"), "red | fail")
	equal(t, ran(), "other red red")

	// A pass in the runs that clear it does not replace the failure.
	p.expect(loaded, p.version(), "flaky | fail")
	equal(t, ran(), "flaky flaky flaky")
	passes := 0
	for range 6 {
		if p.run(loaded, p.version(), "flaky")[0].Outcome == suite.Pass {
			passes++
		}
	}
	equal(t, passes, 2)
	equal(t, ran(), strings.TrimSpace(strings.Repeat("flaky ", 6)))

	// A red test is compared again on another prompt, once, and without excluded tests.
	p.write("system.md", "Another prompt.\n")
	s.Exclude = []string{"other"}
	for range 2 {
		p.expect(p.load(s), p.version(), "red | fail")
	}
	equal(t, ran(), "red apart opens adds follows red red")
}
