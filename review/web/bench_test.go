package web

import (
	"net/http"
	"testing"
	"time"
)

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
			var slowest time.Duration
			for b.Loop() {
				start := time.Now()
				if w := get(h, c[1]); w.Code != http.StatusOK {
					b.Fatalf("%d: %s", w.Code, w.Body)
				}
				slowest = max(slowest, time.Since(start))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
		})
	}
}
