package nightly

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/promptopt/promptopt/review"
)

// status is what the daemon tells of itself. Its JSON holds no text from a
// config, an eval or a model, since anyone who reaches the port may read it.
type status struct {
	Running     bool      `json:"running"`
	Next        time.Time `json:"next_night,omitzero"`
	LastEnded   time.Time `json:"last_night,omitzero"`
	LastResult  string    `json:"last_result,omitempty"`
	ConfigError string    `json:"-"`

	conditions map[review.Condition]int
	// The rest count from the daemon's start.
	succeeded, troubled, failed int
	proposals                   int
	spent                       budget
}

func (s *status) record(n review.NightReport, err error, ended time.Time) {
	s.Running = false
	s.remember(n, ended)
	switch {
	case err != nil:
		s.failed, s.LastResult = s.failed+1, "failed"
	case len(n.Problems) > 0:
		s.troubled++
	default:
		s.succeeded++
	}
	s.proposals += len(n.Fixed())
	s.spent.cost.Add(n.Cost.Cost)
}

func (s *status) remember(n review.NightReport, ended time.Time) {
	if s.LastEnded, s.LastResult = ended, "ok"; len(n.Problems) > 0 {
		s.LastResult = "problems"
	}
	if n.Ending == review.NotStarted {
		s.LastResult = "failed"
	}
	if len(n.Conditions) > 0 {
		s.conditions = n.Conditions
	}
}

// recall starts the status from the last stored night, so that a restart sets off no alert.
func (d *Daemon) recall() error {
	ran, ranErr := review.LastNight(d.Store)
	newest, err := review.LoadNights(d.Store, 0, 1)
	nights := []review.NightReport{ran}
	if len(newest) > 0 && newest[0].Ending == review.NotStarted {
		nights = append(nights, newest[0].NightReport)
	}
	for _, n := range nights {
		if n.N > 0 {
			d.update(func(s *status) { s.remember(n, n.Started.Add(time.Duration(n.Cost.Seconds*float64(time.Second)))) })
		}
	}
	return cmp.Or(ranErr, err)
}

func (d *Daemon) update(change func(*status)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.status)
}

func (d *Daemon) snapshot() (s status) {
	d.update(func(now *status) { s = *now })
	return s
}

// Health serves /healthz. It is 200 while the daemon lives, since a restart
// fixes neither a bad night nor a bad config.
func (d *Daemon) Health(w http.ResponseWriter, _ *http.Request) {
	s := d.snapshot()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct { // fails only when the reader has gone
		status
		ConfigOK bool `json:"config_ok"`
	}{s, s.ConfigError == ""})
}

// Metrics returns the handler of /metrics.
func (d *Daemon) Metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { d.snapshot().collect(out) }))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (s status) collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, labels prometheus.Labels, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("promptopt_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { emit(prometheus.GaugeValue, name, help, nil, value) }
	counter := func(name, help string, value float64) { emit(prometheus.CounterValue, name, help, nil, value) }
	one := map[bool]float64{true: 1}

	gauge("night_running", "1 during a night.", one[s.Running])
	gauge("config_ok", "1 while the config can be read.", one[s.ConfigError == ""])
	gauge("next_night_timestamp_seconds", "When the next night is due.", float64(max(s.Next.Unix(), 0)))
	gauge("last_night_timestamp_seconds", "When the last night ended; 0 before the first.", float64(max(s.LastEnded.Unix(), 0)))
	gauge("last_night_ok", "0 if the last night failed or had a problem.", one[s.LastResult == "ok" || s.LastResult == ""])
	for result, n := range map[string]int{"ok": s.succeeded, "problems": s.troubled, "failed": s.failed} {
		emit(prometheus.CounterValue, "nights_total", "Nights that have ended.", prometheus.Labels{"result": result}, float64(n))
	}
	for _, c := range review.Conditions() {
		emit(prometheus.GaugeValue, "evals", "Evals in each state after the last night.", prometheus.Labels{"state": string(c)}, float64(s.conditions[c]))
	}
	counter("proposals_total", "Accepted fixes that nights have reported.", float64(s.proposals))
	counter("trials_total", "Trials that nights have made.", float64(s.spent.cost.Trials))
	counter("tokens_total", "Tokens that nights have used.", float64(s.spent.cost.Usage.Tokens()))
	counter("dollars_total", "Dollars that nights have spent, where prices are set.", s.spent.cost.Usage.Dollars)
}
