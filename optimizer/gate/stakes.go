package gate

// Stakes counts the proofs that have been started for one base and target.
// Each takes a fixed share of the risk, and the shares of any number of proofs
// sum to less than the whole, so running again is not a new roll of the dice.
type Stakes struct {
	Target int `json:"target"`
	Guards int `json:"guards"`
}

const firstShare = 0.85

// stake counts one more proof, and returns its share of the risk: firstShare
// for the first, and 4/((k−1)k(k+1)) of the rest for the k-th. The screens let
// few bad candidates through, so the first proof is mostly the only one.
func stake(count *int, risk float64) float64 {
	*count++
	k := float64(*count)
	if k == 1 {
		return risk * firstShare
	}
	return risk * (1 - firstShare) * 4 / ((k - 1) * k * (k + 1))
}
