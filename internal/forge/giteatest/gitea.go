// Package giteatest starts a real Gitea on loopback, for tests that have the
// build tag "integration".
package giteatest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Owner is the server's first user, who owns the repositories.
const Owner = "owner"

const password = "a-password-for-tests"

// A Server is a running Gitea.
type Server struct {
	// URL has no slash at its end.
	URL string
	// Token is Owner's.
	Token string

	dir string
	cmd *exec.Cmd
}

// Start runs the program that PROMPTOPT_GITEA names, or else the gitea on PATH,
// on a fresh database. `make test` installs one.
func Start() (_ *Server, err error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("PROMPTOPT_GITEA"), "gitea"))
	if err != nil {
		return nil, fmt.Errorf("%w; set PROMPTOPT_GITEA to what .ci/install-gitea prints", err)
	}
	s := &Server{}
	if s.dir, err = os.MkdirTemp("", "gitea-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.configure(); err != nil {
		return nil, err
	}
	if err := s.launch(program); err != nil {
		return nil, err
	}
	s.Token, err = s.token(Owner)
	return s, err
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Server) configure() error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer l.Close()
	s.URL = "http://" + l.Addr().String()
	return os.WriteFile(filepath.Join(s.dir, "app.ini"), fmt.Appendf(nil, `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
`, l.Addr().(*net.TCPAddr).Port, s.URL), 0o600)
}

func (s *Server) launch(program string) error {
	prepare, program, err := unprivileged(s.dir, program)
	if err != nil {
		return err
	}
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--work-path", s.dir, "--config", filepath.Join(s.dir, "app.ini")}, args...)...)
		cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "USER=gitea", "PATH=" + os.Getenv("PATH")}
		prepare(cmd)
		return cmd
	}
	for _, args := range [][]string{
		{"migrate"},
		{"admin", "user", "create", "--admin", "--username", Owner, "--password", password, "--email", Owner + "@example.com"},
	} {
		if out, err := gitea(args...).CombinedOutput(); err != nil {
			return fmt.Errorf("gitea %s: %w\n%s", args[0], err, out)
		}
	}
	s.cmd = gitea("web")
	if err := s.cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if s.Call("", "GET /version", nil, nil) == nil {
			return nil
		}
	}
	return errors.New("gitea did not answer within a minute")
}

// Call sends a request such as "GET /repos/owner/agent/pulls" to the API, with
// in as its JSON body, and decodes the reply into out. Either may be nil.
func (s *Server) Call(token, request string, in, out any) error {
	return s.call(request, in, out, func(r *http.Request) {
		if token != "" {
			r.Header.Set("Authorization", "token "+token)
		}
	})
}

func (s *Server) call(request string, in, out any, sign func(*http.Request)) error {
	method, path, _ := strings.Cut(request, " ")
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	r, err := http.NewRequest(method, s.URL+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	sign(r)
	reply, err := (&http.Client{Timeout: time.Minute}).Do(r)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if body, err = io.ReadAll(reply.Body); err != nil || reply.StatusCode >= 300 {
		return errors.Join(err, fmt.Errorf("%s: %s: %s", request, reply.Status, body))
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(body, out)
}

func (s *Server) token(user string) (string, error) {
	var made struct{ SHA1 string }
	err := s.call("POST /users/"+user+"/tokens", map[string]any{"name": "test", "scopes": []string{"all"}}, &made,
		func(r *http.Request) { r.SetBasicAuth(user, password) })
	return made.SHA1, err
}

// User makes a user, and returns a token of theirs.
func (s *Server) User(name string) (string, error) {
	user := map[string]any{"username": name, "email": name + "@example.com", "password": password, "must_change_password": false}
	if err := s.Call(s.Token, "POST /admin/users", user, nil); err != nil {
		return "", err
	}
	return s.token(name)
}

// Repo makes a public repository of Owner's, pushes the HEAD of the work tree
// at dir to its main branch, and makes it that work tree's origin.
func (s *Server) Repo(name, dir string) error {
	if err := s.Call(s.Token, "POST /user/repos", map[string]any{"name": name, "default_branch": "main"}, nil); err != nil {
		return err
	}
	if err := s.Git(dir, "remote", "add", "origin", s.URL+"/"+Owner+"/"+name+".git"); err != nil {
		return err
	}
	if err := s.Git(dir, "push", "origin", "HEAD:refs/heads/main"); err != nil {
		return err
	}
	return patiently(func() error {
		var repo struct{ Empty bool }
		if err := s.Call(s.Token, "GET /repos/"+Owner+"/"+name, nil, &repo); err != nil || !repo.Empty {
			return err
		}
		return errors.New("gitea has not seen the first push")
	})
}

// Git runs git in dir, signed in to the server as Owner.
func (s *Server) Git(dir string, args ...string) error {
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http."+s.URL+"/.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: token "+s.Token)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// A Pull is a pull request as Gitea has it.
type Pull struct {
	Number             int
	State, Title, Body string
	Merged             bool
	Head               struct{ Label, SHA string }
}

// Pulls lists a repository's requests in any state, oldest first.
func (s *Server) Pulls(repo string) (pulls []Pull, err error) {
	err = s.Call(s.Token, "GET /repos/"+Owner+"/"+repo+"/pulls?state=all&sort=oldest", nil, &pulls)
	return pulls, err
}

// Merge squashes a request into its base, once Gitea has found that it can.
func (s *Server) Merge(repo string, number int) error {
	return patiently(func() error {
		return s.Call(s.Token, fmt.Sprintf("POST /repos/%s/%s/pulls/%d/merge", Owner, repo, number), map[string]any{"Do": "squash", "delete_branch_after_merge": true}, nil)
	})
}

// Decline closes a request.
func (s *Server) Decline(repo string, number int) error {
	return s.Call(s.Token, fmt.Sprintf("PATCH /repos/%s/%s/pulls/%d", Owner, repo, number), map[string]any{"state": "closed"}, nil)
}

// Comment writes on a request, as the owner of a token.
func (s *Server) Comment(token, repo string, number int, text string) error {
	return s.Call(token, fmt.Sprintf("POST /repos/%s/%s/issues/%d/comments", Owner, repo, number), map[string]any{"body": text}, nil)
}

// patiently repeats a call that waits on one of Gitea's background queues.
func patiently(call func() error) (err error) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if err = call(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
