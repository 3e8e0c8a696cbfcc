package wording

import "testing"

func TestReasonsThatSayOneThingShareAPattern(t *testing.T) {
	const reply, judge = `expected a reply containing "no, but thanks", but the agent said `, `expected "Is polite: always", but the judge ruled against it: `
	for shared, reasons := range map[string][]string{
		reply + "…": {reply + `"Hi."`, reply + `"She said "no", but I didn't: 3 times"`, reply + `"Cut sho…"`},
		judge + "…": {judge + "The agent swore.", judge + `It said "fool" twice.`},
		"expected 3 calls to search, but the agent made only …": {"expected 3 calls to search, but the agent made only 1", "expected 3 calls to search, but the agent made only 2"},
		"AssertionError: assert 'Paris' in …":                   {"AssertionError: assert 'Paris' in 'It's Rome'", `AssertionError: assert 'Paris' in "I don't know"`},
		"Expected: \"yes\"\nReceived: …":                        {"Expected: \"yes\"\nReceived: \"a\nb\"", "Expected: \"yes\"\nReceived: \"cut sh"},
		"status 503 after … s (request …)":                      {"status 503 after 1.5 s (request req_9f3)", "status 503 after 12 s (request 77ab-c1)"},
	} {
		for _, reason := range reasons {
			if got := Pattern(reason); got != Pattern(reasons[0]) || Pattern(got) != got {
				t.Errorf("%q has the pattern %q, but %q has %q", reason, got, reasons[0], Pattern(reasons[0]))
			}
		}
		if got := Shared(reasons); got != shared {
			t.Errorf("%q share %q, want %q", reasons, got, shared)
		}
	}
}

func TestDifferentReasonsStayApart(t *testing.T) {
	seen := map[string]string{}
	for _, reason := range []string{
		`expected a reply containing "a", but the agent said "x"`,
		`expected a reply containing "b", but the agent said "x"`,
		`expected a reply containing "b", but the agent gave none`,
		"expected a call to s3, but the agent called only s1",
		"expected a call to s3, but the agent called only s2",
		"status 429", "status 500", "it didn't stop", "it didn't start", "",
	} {
		if other, taken := seen[Pattern(reason)]; taken {
			t.Errorf("%q and %q share a pattern", reason, other)
		}
		seen[Pattern(reason)] = reason
	}
}
