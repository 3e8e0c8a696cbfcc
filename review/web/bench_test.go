//go:build unix

package web

import (
	"net/http"
	"syscall"
	"testing"
	"time"
)

// cpu covers all threads, and is what to go by on a machine that is busy with other work.
func cpu() time.Duration {
	var u syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

func BenchmarkPagesOfAYearOf1000Evals(b *testing.B) {
	s := newYear(b)
	h := s.Handler()
	for _, c := range [][2]string{
		{"suite", "/"},
		{"eval", "/eval?all&id=" + s.evals[0]},
		{"trial", "/trials/" + s.suiteRun + "-500"},
		{"proposals", "/proposals"},
		{"proposal", "/versions/" + s.proposal.ID},
		{"lineage", "/lineage"},
		{"oldest-candidates", "/lineage?all&page=18"},
		{"compare", "/compare?from=" + s.first.ID},
		{"prompt", "/prompt"},
		{"runs", "/runs"},
		{"oldest-nights", "/nights?page=12"},
		{"suite-run", "/runs/" + s.suiteRun},
		{"fix-run", "/runs/" + s.fixRun},
	} {
		b.Run(c[0], func(b *testing.B) {
			start := cpu()
			for b.Loop() {
				if w := get(h, c[1]); w.Code != http.StatusOK {
					b.Fatalf("%d: %s", w.Code, w.Body)
				}
			}
			b.ReportMetric(1000*(cpu()-start).Seconds()/float64(b.N), "cpu-ms/op")
		})
	}
}
