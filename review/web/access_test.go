package web

import (
	"context"
	"net/http"
	"strings"
	"testing"
)

const token = "a-token-that-is-long-enough"

// serve returns the address of a server on loopback, which ends with the test.
func serve(t *testing.T, token string, h http.Handler) string {
	s := must(Listen("127.0.0.1:0", token))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.Serve(ctx, h) }()
	t.Cleanup(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return s.URL()
}

func TestWhoIsAdmitted(t *testing.T) {
	admitted := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	open, closed := serve(t, "", admitted), serve(t, token+"\n", admitted)
	basic := func(password string) string {
		r := http.Request{Header: http.Header{}}
		r.SetBasicAuth("anyone", password)
		return r.Header.Get("Authorization")
	}
	for _, c := range []struct {
		url, host, authorization string
		want                     int
	}{
		{open, "", "", 200},
		{open, "LOCALHOST:9000", "", 200},
		{open, "[::1]", "", 200},
		{open, "site.example", "", 403},
		{open, "127.0.0.1.site.example:7447", "", 403},
		{closed, "", "", 401},
		{closed, "", "Bearer " + token[1:], 401},
		{closed, "", basic(""), 401},
		{closed, "site.example", "Bearer " + token, 200},
		{closed, "site.example", basic(token), 200},
	} {
		r := must(http.NewRequest(http.MethodGet, c.url, nil))
		r.Host = c.host // only the header: the request goes to the test's own server
		r.Header.Set("Authorization", c.authorization)
		response, err := http.DefaultClient.Do(r)
		check(err)
		check(response.Body.Close())
		if response.StatusCode != c.want {
			t.Errorf("%+v gives %d", c, response.StatusCode)
		}
	}
}

func TestListenRefuses(t *testing.T) {
	taken := strings.TrimPrefix(serve(t, "", http.NotFoundHandler()), "http://")
	for _, c := range [][3]string{
		{":0", "", TokenEnv},
		{"0.0.0.0:0", " ", TokenEnv},
		{"127.0.0.1:0", "short", "could be guessed"},
		{"7447", "", "not a host and a port"},
		{taken, "", "choose another address"},
	} {
		if _, err := Listen(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: %v", c, err)
		}
	}
}
