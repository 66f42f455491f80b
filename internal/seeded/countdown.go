package seeded

import (
	"context"
	"sync/atomic"
)

// Countdown returns a context whose Err is [context.Canceled] once it has been asked so many
// times. That ends work at the same point on every run.
func Countdown(parent context.Context, polls int) context.Context {
	c := &countdown{Context: parent}
	c.left.Store(int64(polls))
	return c
}

type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}
