package review

func (c *Cost) add(d Cost) {
	c.Add(d.Cost)
	c.Seconds += d.Seconds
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
