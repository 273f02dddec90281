package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/couplet-db/couplet/source"
)

// transfer holds a download of any scheme to its size and to the idle timeout.
type transfer struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// where is the redacted URL.
	where    string
	idle     time.Duration
	content  content
	received int64
	// end is what every later Read returns, so that a failure is never followed by io.EOF.
	end error
}

func newTransfer(ctx context.Context, where string, idle time.Duration) *transfer {
	t := &transfer{where: where, idle: idle}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	return t
}

// await times only the wait for the server, so a slow database is not taken for a stall.
func (t *transfer) await(server func() error) error {
	stall := time.AfterFunc(t.idle, func() {
		t.cancel(source.Unavailable(fmt.Errorf("the server sent nothing for %s; run again once it answers", t.idle)))
	})
	defer stall.Stop()
	return server()
}

func (t *transfer) Read(p []byte) (n int, err error) {
	if t.end != nil {
		return 0, t.end
	}
	err = t.await(func() (err error) {
		n, err = t.content.Read(p)
		return err
	})
	t.received += int64(n)
	switch {
	case err == nil:
	case !errors.Is(err, io.EOF):
		t.end = t.explain(source.Unavailable(fmt.Errorf("it was cut short after %d bytes: %w; run again", t.received, err)))
	case t.content.size != unknownSize && t.received != t.content.size:
		t.end = t.explain(source.Unavailable(fmt.Errorf("%d bytes arrived of a file of %d; run again", t.received, t.content.size)))
	default:
		t.end = io.EOF
	}
	return n, t.end
}

// failure is the error that has ended the transfer, if one has.
func (t *transfer) failure() error {
	if errors.Is(t.end, io.EOF) {
		return nil
	}
	return t.end
}

// fail ends the transfer for a fault in its content, and returns the first failure: a cut download also looks damaged.
func (t *transfer) fail(err error) error {
	if t.failure() == nil {
		t.end = t.explain(err)
	}
	return t.end
}

func (t *transfer) Close() error {
	t.cancel(nil)
	return nil
}

// explain wraps only the context's cause: callers would take a wrapped io.EOF or io.ErrUnexpectedEOF for the file's end.
func (t *transfer) explain(err error) error {
	if t.ctx.Err() != nil {
		return fmt.Errorf("cannot download %s: %w", t.where, context.Cause(t.ctx))
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	explained := fmt.Errorf("cannot download %s: %s", t.where, err.Error())
	if _, network := errors.AsType[*net.OpError](err); network || errors.Is(err, source.ErrUnavailable) {
		return source.Unavailable(explained)
	}
	return explained
}
