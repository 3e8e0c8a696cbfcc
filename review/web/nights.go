package web

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/review"
)

type nightsPage struct {
	Nights []review.Night
	Spend  spend
	Pager  *pager
}

const nightsPerPage = 30

func (p Project) nights(r *http.Request) (page, error) {
	d := nightsPage{Pager: pagerOf(r, nightsPerPage)}
	nights, err := review.LoadNights(p.Store, d.Pager.skip, d.Pager.size+1)
	d.Nights = fill(d.Pager, nights)
	d.Spend = spendOf(d.Nights)
	return page{template: "nights", Section: "nights", Title: "Nights", Live: d.Pager.skip == 0, Data: d}, err
}

func (p Project) night(r *http.Request) (page, error) {
	number, err := strconv.ParseUint(r.PathValue("n"), 10, 31)
	if err != nil {
		return page{}, errNoPage
	}
	n, err := review.LoadNight(p.Store, int(number))
	live := n.Ending == review.Running || n.RequestNow.Live()
	return page{template: "night", Section: "nights", Title: "Night " + strconv.Itoa(n.N), Live: live, Data: n}, err
}

// spend is a bar chart of what nights cost, oldest first.
type spend struct {
	Total review.Cost
	// Most labels the height of the tallest bar.
	Most string
	Bars []bar
}

type bar struct {
	Night                    review.Night
	Left, Top, Width, Height place
}

// spendOf measures in the most telling unit that is known: dollars, tokens or trials.
func spendOf(nights []review.Night) spend {
	s := spend{Total: review.Spent(nights)}
	measure := func(c review.Cost) (float64, string) {
		switch {
		case s.Total.Usage.Dollars > 0:
			return c.Usage.Dollars, c.Dollars()
		case s.Total.Usage.Tokens() > 0:
			return float64(c.Usage.Tokens()), words.Plural(c.Usage.Tokens(), "token")
		}
		return float64(c.Trials), words.Plural(c.Trials, "trial")
	}
	most := 0.0
	for _, n := range nights {
		if amount, label := measure(n.Cost); amount > most {
			most, s.Most = amount, label
		}
	}
	if most == 0 {
		return s
	}
	const pitch = place(1) / nightsPerPage
	for i, n := range slices.Backward(nights) {
		amount, _ := measure(n.Cost)
		height := place(amount / most)
		s.Bars = append(s.Bars, bar{n, 1 - pitch*(place(i)+0.85), 1 - height, 0.7 * pitch, height})
	}
	return s
}
