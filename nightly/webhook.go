package nightly

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/review"
)

// Tell posts a night's summary to the webhook, if one is set, unless the night
// was interrupted. A failure is added to the night's problems.
func Tell(ctx context.Context, n *review.NightReport) {
	if address := os.Getenv(configs.WebhookEnv); address != "" && ctx.Err() == nil {
		if err := Announce(ctx, address, *n); err != nil {
			n.AddProblem("The webhook was not told: " + err.Error())
		}
	}
}

// Announce posts a night's summary to a webhook that takes Slack's {"text": …}.
// Its errors never hold the address's path or query.
func Announce(ctx context.Context, address string, n review.NightReport) error {
	body, err := json.Marshal(map[string]any{"text": message(n), "unfurl_links": false})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(address), bytes.NewReader(body))
	if err != nil || req.URL.Host == "" {
		return errors.New(configs.WebhookEnv + " is no address such as https://host/path")
	}
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Timeout:       20 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		if e, ok := errors.AsType[*url.Error](err); ok {
			return e.Err
		}
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}

func message(n review.NightReport) string {
	const most = 10
	lines := []string{"promptopt night: " + inert(n.Summary)}
	if r := n.Request; r != nil {
		lines = append(lines, strings.TrimSpace(inert(strings.TrimSuffix(r.Summary, r.URL))+" "+escape(r.URL)))
	}
	for _, problem := range n.Problems {
		lines = append(lines, "Problem: "+inert(problem))
	}
	notable := n.Notable()
	for _, e := range notable[:min(len(notable), most)] {
		facts := append([]string{fmt.Sprintf("%s: %s %s", e.ID, e.Condition, e.Now.Percent())}, e.Remarks()...)
		lines = append(lines, "• "+inert(strings.Join(facts, "; ")))
	}
	if len(notable) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(notable)-most))
	}
	return strings.Join(append(lines, n.Cost.String()), "\n")
}

// escape leaves Slack no <…>, its form for mentions and links.
func escape(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(review.Line(text))
}

// inert also parts, with a zero-width space, what other chat servers read as a mention or a link.
func inert(text string) string {
	text = escape(clip.Line(review.Line(text), 300))
	return strings.NewReplacer("@", "@\u200B", "://", ":\u200B//", "](", "]\u200B(").Replace(text)
}
