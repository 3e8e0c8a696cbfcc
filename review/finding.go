package review

// A Finding is the result of one of doctor's checks.
type Finding struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	// Detail is what was found. Hint is what to do, when it is not well.
	Detail string `json:"detail"`
	Hint   string `json:"mend,omitempty"`
}

// Health says how a check came out.
type Health string

// The kinds of health. Only Broken stands in the way of a fix.
const (
	Well    Health = "ok"
	Warning Health = "warning"
	Broken  Health = "broken"
)
