package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/suite"
)

// skipStatus is the exit status by which Automake's tests, and others since, skip.
const skipStatus = 77

// eachCommand gives the eval's id in place of {eval}, or else as a last argument.
func eachCommand(j *job) []string {
	if j.listing() {
		return j.List
	}
	args := slices.Concat(j.Command, j.Args)
	if !strings.Contains(strings.Join(args, " "), "{eval}") {
		return append(args, j.tests[0].ID)
	}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "{eval}", j.tests[0].ID)
	}
	return args
}

func readExit(j *job) (r report) {
	outcome := map[int]suite.Outcome{0: suite.Pass, 1: suite.Fail, skipStatus: suite.Skip}[j.exit.Status]
	stdout, stderr := readText(j.path(stdoutFile)), readText(j.path(stderrFile))
	switch {
	case j.listing() && outcome == suite.Pass:
		for _, t := range testsNamed(strings.Split(stdout, "\n")) {
			r.add(event{test: t})
		}
	case !j.listing() && outcome != "" && !j.exit.TimedOut:
		lines := strings.Split(cmp.Or(strings.TrimSpace(stderr), strings.TrimSpace(stdout)), "\n")
		r.add(event{test: test{ID: j.tests[0].ID}, Outcome: outcome, Message: joinLines(lines[max(len(lines)-3, 0):]...), Output: joinLines(stdout, stderr), Seconds: j.took.Seconds()})
	}
	return r
}
