package parallel

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestAwaitEndsWithTheWorkOrTheContext(t *testing.T) {
	if err := Await(t.Context(), func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("finished work gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	err := Await(ctx, func() error {
		cancel()
		<-t.Context().Done()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("abandoned work gives %v", err)
	}
}

func TestAwaitPassesOnAPanic(t *testing.T) {
	defer func() {
		if cause, _ := recover().(string); !strings.HasPrefix(cause, "the cause") {
			t.Errorf("the panic is %q", cause)
		}
	}()
	_ = Await(t.Context(), func() error { panic("the cause") })
}
