package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/internal/redact"
)

const (
	mostTries   = 4
	longestWait = 2 * time.Minute
	mostPages   = 200
	mostBytes   = 64 << 20
)

// A client calls one API, and sends its token to no other origin.
type client struct {
	root   string
	header http.Header
	hide   *redact.Redactor
	http   *http.Client
	// pause is the first wait after a failure.
	pause time.Duration
}

func newClient(root, scheme, token string) *client {
	return &client{
		root: root, hide: redact.Values("token", token), pause: time.Second,
		header: http.Header{
			"Authorization": {scheme + " " + token}, "User-Agent": {"promptopt"},
			"Accept": {"application/json"}, "Content-Type": {"application/json"},
		},
		http: &http.Client{Timeout: time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if origin(next.URL) != origin(via[0].URL) || next.Method != via[0].Method || len(via) > 5 {
				return http.ErrUseLastResponse
			}
			return nil
		}},
	}
}

// A refusal is a reply whose status is not 2xx.
type refusal struct {
	status int
	text   string
	// wait is what a rate limit asks for.
	wait    time.Duration
	limited bool
}

func (r *refusal) Error() string { return r.text }

// refused reports that err is a refusal with one of these statuses, and no rate limit.
func refused(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && !r.limited && slices.Contains(statuses, r.status)
}

// IsMissing reports that the forge has no such thing, or hides it from the token.
func IsMissing(err error) bool { return refused(err, http.StatusNotFound, http.StatusGone) }

// call waits out short rate limits, and tries again after a fault unless the
// call is a POST, which may have had its effect.
func (c *client) call(ctx context.Context, method, path string, in, out any) (http.Header, error) {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval = c.pause
	for try := 1; ; try++ {
		header, err := c.once(ctx, method, path, body, out)
		wait := waits.NextBackOff()
		r, answered := errors.AsType[*refusal](err)
		switch {
		case err == nil || try == mostTries:
			return header, err
		case answered && r.limited && r.wait <= longestWait:
			wait = max(wait, r.wait)
		case method == http.MethodPost || answered && r.status < 500:
			return nil, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *client) once(ctx context.Context, method, path string, body []byte, out any) (http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.root+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	reply, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, mostBytes))
	if err != nil {
		return nil, err
	}
	what := method + " " + origin(req.URL) + req.URL.EscapedPath()
	if reply.StatusCode >= 300 {
		return nil, c.refusal(what, reply, data)
	}
	if err := json.Unmarshal(data, out); err != nil {
		return nil, &refusal{status: reply.StatusCode, text: what + " did not answer as this kind of forge does; check pr.forge and pr.url"}
	}
	return reply.Header, nil
}

func (c *client) refusal(what string, reply *http.Response, body []byte) *refusal {
	r := &refusal{status: reply.StatusCode}
	said := complaint(body)
	r.wait, r.limited = rateLimit(reply, said)
	advice := map[int]string{
		http.StatusUnauthorized: "the token is wrong, or has expired",
		http.StatusForbidden:    "the token must be allowed to write contents and pull requests",
		http.StatusNotFound:     "it does not exist, or the token cannot see it",
	}[r.status]
	switch {
	case r.limited:
		advice = fmt.Sprintf("the rate limit lifts in %s", r.wait.Round(time.Second))
	case r.status < 400:
		advice = "the redirect was not followed; point the remote, or pr.url, at the new address"
	}
	parts := slices.DeleteFunc([]string{fmt.Sprintf("%s: HTTP %d", what, r.status), clip.Line(c.hide.String(said), 400), advice}, func(s string) bool { return s == "" })
	r.text = strings.Join(parts, "; ")
	return r
}

// complaint gathers the words of an error's body, which each forge nests in its own way.
func complaint(body []byte) string {
	var e struct {
		Message, Errors, Error any
		Description            any `json:"error_description"`
	}
	_ = json.Unmarshal(body, &e) // a proxy's page has nothing to add to its status
	var words []string
	for _, v := range []any{e.Message, e.Errors, e.Error, e.Description} {
		if text, ok := v.(string); ok {
			words = append(words, text)
		} else if text, _ := json.Marshal(v); v != nil {
			words = append(words, string(text))
		}
	}
	return strings.Join(words, " ")
}

// rateLimit follows GitHub's rules, under which a limit can also be a 403.
func rateLimit(reply *http.Response, said string) (wait time.Duration, limited bool) {
	if reply.StatusCode != http.StatusTooManyRequests && reply.StatusCode != http.StatusForbidden {
		return 0, false
	}
	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if reset, err := strconv.ParseInt(reply.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && reply.Header.Get("X-Ratelimit-Remaining") == "0" {
		return time.Until(time.Unix(reset, 0)), true
	}
	return time.Minute, reply.StatusCode == http.StatusTooManyRequests || strings.Contains(said, "rate limit")
}

// pages reads a whole list. It takes only the query of a link to the next page,
// since a server behind a proxy may name another host there.
func pages[T any](ctx context.Context, c *client, path string) ([]T, error) {
	next := regexp.MustCompile(`<[^>?]*\?([^>]*)>;\s*rel="next"`)
	collection, _, _ := strings.Cut(path, "?")
	var all []T
	for range mostPages {
		var page []T
		header, err := c.call(ctx, "GET", path, nil, &page)
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
		link := next.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if link == nil {
			return all, nil
		}
		path = collection + "?" + link[1]
	}
	return nil, fmt.Errorf("%s%s has more than %d pages", c.root, collection, mostPages)
}

func at(collection string, number int) string { return collection + "/" + strconv.Itoa(number) }

// origin is a URL's scheme and host, in the one spelling that is compared.
func origin(u *url.URL) string {
	host := strings.TrimSuffix(u.Host, map[string]string{"https": ":443", "http": ":80"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(host)
}
