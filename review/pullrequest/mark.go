package pullrequest

import (
	"encoding/base64"
	"encoding/json"
	"regexp"

	"github.com/promptopt/promptopt/internal/forge"
	"github.com/promptopt/promptopt/store"
)

// A Mark ends a body, unseen. It tells a store that has never heard of the
// request whose it is, and which edits a person declines by closing it.
type Mark struct {
	Project  string             `json:"project"`
	Separate string             `json:"separate,omitempty"`
	Fixes    []store.RequestFix `json:"fixes,omitempty"`
}

// mark leaves out the newest fixes, if they would crowd out the evidence. Their
// edits are text of the prompt, which stays exact.
func (wr Writer) mark(fixes []store.RequestFix) string {
	for {
		data, _ := json.Marshal(Mark{wr.Project, wr.Separate, fixes}) // plain data always marshals
		if len(data) <= forge.BodyLimit/3 || len(fixes) == 0 {
			return "\n<!-- promptopt:" + base64.StdEncoding.EncodeToString([]byte(wr.Redactor.Credentials().String(string(data)))) + " -->\n"
		}
		fixes = fixes[:len(fixes)-1]
	}
}

// ReadMark takes the last of a body, since a model's text stands before it.
func ReadMark(body string) (m Mark, ok bool) {
	found := regexp.MustCompile(`<!-- promptopt:([\w+/=]+) -->`).FindAllStringSubmatch(body, -1)
	if found == nil {
		return m, false
	}
	data, err := base64.StdEncoding.DecodeString(found[len(found)-1][1])
	return m, err == nil && json.Unmarshal(data, &m) == nil
}
