package review

func (c *Cost) add(d Cost) {
	c.Trials += d.Trials
	c.Errors += d.Errors
	c.Attempts += d.Attempts
	c.Usage.Add(d.Usage)
	c.Seconds += d.Seconds
	c.Uncounted = c.Uncounted || d.Uncounted
}

// Spent sums the cost of some nights.
func Spent(nights []Night) (c Cost) {
	for _, n := range nights {
		c.add(n.Cost)
	}
	return c
}

// Dollars is the price alone.
func (c Cost) Dollars() string { return dollars(c.Usage.Dollars) }
