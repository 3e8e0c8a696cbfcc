package review

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/store"
)

// Ended is the ending of a night that came to its end, whatever its runs found.
const Ended optimizer.Ending = "ended"

// A NightSpend is the runs of one night, and what they spent together.
type NightSpend struct {
	N       int
	Started time.Time
	// Ending is Ended, Running or optimizer.Stopped.
	Ending optimizer.Ending
	// Summary and Problems are those of its NightReport, once it has ended.
	Summary  string
	Problems []string
	Runs     []Run
	Cost     Cost
}

// LoadSpend lists up to limit nights, newest first, after skipping some.
func LoadSpend(s *store.Store, skip, limit int) ([]NightSpend, error) {
	stored, err := s.Nights(skip + limit)
	if stored = stored[min(skip, len(stored)):]; len(stored) == 0 {
		return nil, err
	}
	runs, err := LoadRuns(s, 0)
	byID := map[string]Run{}
	for _, r := range runs {
		byID[r.ID] = r
	}
	nights := make([]NightSpend, len(stored))
	for i, n := range stored {
		nights[i] = NightSpend{N: n.N, Started: n.Started, Ending: optimizer.Stopped}
		if len(n.Summary) > 0 {
			var told struct {
				Summary  string   `json:"summary"`
				Problems []string `json:"problems"`
			}
			if err := json.Unmarshal(n.Summary, &told); err != nil {
				return nil, fmt.Errorf("cannot read the summary of night %d: %w", n.N, err)
			}
			nights[i].Ending, nights[i].Summary, nights[i].Problems = Ended, told.Summary, told.Problems
		}
		for _, id := range n.Runs {
			if r, ok := byID[id]; ok {
				nights[i].add(r)
			}
		}
	}
	return nights, err
}

func (n *NightSpend) add(r Run) {
	n.Runs = append(n.Runs, r)
	if r.Ending == Running {
		n.Ending = Running
	}
	n.Cost.add(r.Cost)
}

func (c *Cost) add(d Cost) {
	c.Trials += d.Trials
	c.Errors += d.Errors
	c.Attempts += d.Attempts
	c.Usage.Add(d.Usage)
	c.Seconds += d.Seconds
	c.Uncounted = c.Uncounted || d.Uncounted
}

// Spent sums the cost of some nights.
func Spent(nights []NightSpend) (c Cost) {
	for _, n := range nights {
		c.add(n.Cost)
	}
	return c
}

// Dollars is the price alone.
func (c Cost) Dollars() string { return dollars(c.Usage.Dollars) }
