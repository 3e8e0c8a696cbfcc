package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite/judge"
	"github.com/promptopt/promptopt/suite/native"
)

// vettings holds a *judge.Vetting for each judge of this process, which may
// load its suites many times: for each model, side of a check and night.
var vettings sync.Map

func vettingOf(e llm.Endpoint) *judge.Vetting {
	v, _ := vettings.LoadOrStore(e.Identity()+" "+e.BaseURL, judge.NewVetting(e.Model))
	return v.(*judge.Vetting)
}

// examineJudge leaves evals that do not load to examineEvals.
func examineJudge(ctx context.Context, cfg *configs.Config, report func(review.Finding)) {
	onlyNative := *cfg
	onlyNative.Suites, onlyNative.Agent.Execute = nil, false
	r, err := newProject(&onlyNative, nil).rig()
	if err != nil || !slices.ContainsFunc(r.Suites, native.NeedsJudge) {
		return
	}
	client, err := llm.New(cfg.Judge)
	if err != nil {
		report(finding("controls", "", errNoJudge(err)))
		return
	}
	usage, err := vettingOf(cfg.Judge).Check(ctx, client)
	report(finding("controls", cfg.Judge.Model+" passed the judge's controls, in "+review.Count(usage.Tokens(), "token"), err))
}

func errNoJudge(why error) error { return fmt.Errorf("an eval needs the judge, whose %w", why) }
