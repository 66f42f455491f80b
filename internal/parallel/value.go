package parallel

import (
	"context"
	"time"
)

// valueGrace lets work that is nearly done be kept, within the second that a caller is given to stop.
const valueGrace = 300 * time.Millisecond

// AwaitValue is [Await] for work with a result, which is still worth a short wait once the context has ended.
func AwaitValue[T any](ctx context.Context, work func() (T, error)) (T, error) {
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(valueGrace, giveUp) })
	defer stop()
	var value T
	var err error
	abandoned := Await(patient, func() error {
		value, err = work()
		return nil
	})
	if abandoned != nil {
		return *new(T), ctx.Err()
	}
	return value, err
}
