package nightly

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	cron "github.com/netresearch/go-cron"

	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

const day = 24 * time.Hour

// A site is a store, a config and a wall clock, on synctest's fake time.
type site struct {
	t     *testing.T
	store *store.Store
	zone  *time.Location

	mu     sync.Mutex
	offset time.Duration
	line   string
	night  func(context.Context) error
	starts []string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// onSite runs a test that begins at a time of day in Berlin.
func onSite(t *testing.T, at, line string, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{t: t, store: must(store.Open(t.TempDir())), zone: must(time.LoadLocation("Europe/Berlin")), line: line}
		s.offset = time.Until(must(time.ParseInLocation("2006-01-02 15:04", at, s.zone)))
		test(s)
	})
}

func (s *site) do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *site) now() (t time.Time) {
	s.do(func() { t = time.Now().Add(s.offset).In(s.zone) })
	return t
}

func (s *site) daemon() *Daemon {
	return &Daemon{
		Store: s.store, Log: slog.New(slog.DiscardHandler), Now: s.now,
		Schedule: func() (Schedule, error) {
			var line string
			s.do(func() { line = s.line })
			schedule, err := cron.ParseStandard(line)
			return Schedule{line, func(t time.Time) time.Time { return schedule.Next(t.In(s.zone)) }}, err
		},
		Night: func(ctx context.Context) (n review.NightReport, err error) {
			at, night := s.now().Format("Jan 2 15:04 MST"), func(context.Context) error { return nil }
			s.do(func() {
				if s.starts = append(s.starts, at); s.night != nil {
					night = s.night
				}
			})
			n.Cost.Trials = 7
			return n, night(ctx)
		},
	}
}

// up starts a daemon.
func (s *site) up() (d *Daemon, stop func()) {
	d = s.daemon()
	release := must(d.Start())
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { d.Run(ctx, false) })
	synctest.Wait()
	return d, func() {
		cancel()
		running.Wait()
		release()
	}
}

func (s *site) upFor(d time.Duration) {
	_, stop := s.up()
	time.Sleep(d)
	stop()
}

func (s *site) started(want ...string) {
	s.t.Helper()
	synctest.Wait()
	s.do(func() {
		if !slices.Equal(s.starts, want) {
			s.t.Errorf("nights started at %q, want %q", s.starts, want)
		}
		s.starts = nil
	})
}

func lasting(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		return ctx.Err()
	}
}

func TestClocksGoForward(t *testing.T) {
	onSite(t, "2027-03-26 12:00", "30 2 * * *", func(s *site) {
		s.upFor(3 * day)
		s.started("Mar 27 02:30 CET", "Mar 28 03:30 CEST", "Mar 29 02:30 CEST")
	})
}

func TestClocksGoBack(t *testing.T) {
	onSite(t, "2027-10-30 12:00", "30 2 * * *", func(s *site) {
		s.upFor(2 * day)
		s.started("Oct 31 02:30 CEST", "Nov 1 02:30 CET")
	})
}

func TestMissedNightsGiveOneCatchUp(t *testing.T) {
	onSite(t, "2027-01-01 12:00", "0 3 * * *", func(s *site) {
		s.upFor(time.Hour)
		s.upFor(time.Hour)
		s.started()
		time.Sleep(5 * day)
		s.upFor(time.Hour)
		s.upFor(day)
		s.started("Jan 6 14:00 CET", "Jan 7 03:00 CET")
	})
}

func TestTheClockIsSet(t *testing.T) {
	onSite(t, "2027-01-01 12:00", "0 3 * * *", func(s *site) {
		_, stop := s.up()
		defer stop()
		set := func(by, then time.Duration) {
			s.do(func() { s.offset += by })
			time.Sleep(then)
		}
		set(3*day, 16*time.Hour) // as after a suspend
		s.started("Jan 4 12:00 CET", "Jan 5 03:00 CET")
		set(-2*time.Hour, 12*time.Hour)
		s.started()
		set(-365*day, day)
		s.started("Jan 6 03:00 CET")
	})
}

func TestNightsNeverOverlap(t *testing.T) {
	onSite(t, "2027-01-01 12:00", "0 3 * * *", func(s *site) {
		s.night = lasting(30 * time.Hour)
		s.upFor(3 * day)
		s.started("Jan 2 03:00 CET", "Jan 4 03:00 CET")
	})
}

func TestAStoppedNightGoesOnAtTheNextStart(t *testing.T) {
	onSite(t, "2027-01-01 02:00", "0 3 * * *", func(s *site) {
		s.night = lasting(2 * time.Hour)
		s.upFor(2 * time.Hour)
		s.upFor(3 * time.Hour)
		s.upFor(time.Hour)
		s.started("Jan 1 03:00 CET", "Jan 1 04:00 CET")

		// So does one that no schedule started.
		if err := s.store.PutNight(&store.Night{Started: s.now()}); err != nil {
			t.Error(err)
		}
		s.upFor(time.Hour)
		s.started("Jan 1 08:00 CET")
	})
}

func TestASecondDaemonIsRefused(t *testing.T) {
	onSite(t, "2027-01-01 12:00", "0 3 * * *", func(s *site) {
		_, stop := s.up()
		defer stop()
		if _, err := s.daemon().Start(); !errors.Is(err, store.ErrLocked) {
			t.Errorf("got %v", err)
		}
	})
}

func (s *site) serves(h http.Handler, want ...string) {
	s.t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	for _, text := range want {
		if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), text) {
			s.t.Errorf("got %d and no %q in:\n%s", w.Code, text, w.Body)
		}
	}
}

func TestBadNightsAndBadConfigsDoNotEndIt(t *testing.T) {
	onSite(t, "2027-01-01 12:00", "0 3 * * *", func(s *site) {
		d, stop := s.up()
		defer stop()
		s.do(func() { s.night = func(context.Context) error { return errors.New("down") } })
		time.Sleep(day)
		s.do(func() { s.night, s.line = func(context.Context) error { panic("a bug") }, "nonsense" })
		time.Sleep(day)
		s.started("Jan 2 03:00 CET", "Jan 3 03:00 CET")
		s.serves(http.HandlerFunc(d.Health), `"config_ok":false`, `"last_result":"failed"`, `"next_night":"2027-01-04T03:00:00+01:00"`)

		// A new schedule holds from now on, and owes nothing for this morning.
		s.do(func() { s.night, s.line = nil, "0 9 * * *" })
		time.Sleep(day)
		s.started("Jan 4 09:00 CET")
		s.serves(d.Metrics(), `promptopt_nights_total{result="failed"} 2`, `promptopt_nights_total{result="ok"} 1`,
			"promptopt_config_ok 1", "promptopt_last_night_ok 1", "promptopt_trials_total 14")
	})
}
