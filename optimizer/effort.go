package optimizer

// Effort compares what a passing trial of a guard takes on the base and on a
// candidate. Both sides are means over the same guards, each of which counts once.
type Effort struct {
	// Guards is how many were compared: those with an observed pass on both sides.
	Guards int      `json:"guards"`
	Before PerTrial `json:"before,omitzero"`
	After  PerTrial `json:"after,omitzero"`
	// Unobserved counts the guards whose passing trials were not observed.
	Unobserved int `json:"unobserved,omitempty"`
	// EndedEarly reports that some of the trials were stopped once they had passed.
	EndedEarly bool `json:"ended_early,omitempty"`
	// Idle names the guards on which the agent used to call tools, and now all but never does.
	Idle []string `json:"idle,omitempty"`
}

// PerTrial is what the agent takes for one trial. A grader's calls are left out.
type PerTrial struct {
	Tokens    float64 `json:"tokens"`
	Steps     float64 `json:"steps"`
	ToolCalls float64 `json:"tool_calls"`
}
