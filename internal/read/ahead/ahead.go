// Package ahead fills buffers in a goroutine while their reader works on earlier ones.
package ahead

import (
	"io/fs"
	"sync"
)

// A Queue hands out buffers in the order in which they were filled.
type Queue[T any] struct {
	full, free chan *T
	closed     chan struct{}
	held       *T
	// err is set before full is closed.
	err          error
	start, close func()
}

// New makes a queue of so many buffers. From the first Next on, it calls fill until that fails.
// The buffer of the call that failed is handed out too, before the error.
func New[T any](buffers int, fill func(*T) error) *Queue[T] {
	q := &Queue[T]{full: make(chan *T, buffers), free: make(chan *T, buffers), closed: make(chan struct{})}
	for range buffers {
		q.free <- new(T)
	}
	q.start = sync.OnceFunc(func() { go q.run(fill) })
	q.close = sync.OnceFunc(func() { close(q.closed) })
	return q
}

func (q *Queue[T]) run(fill func(*T) error) {
	defer close(q.full)
	for q.err == nil {
		select {
		case buffer := <-q.free:
			q.err = fill(buffer)
			q.full <- buffer
		case <-q.closed:
			q.err = fs.ErrClosed
		}
	}
}

// Next returns a buffer that stays valid until the following call.
func (q *Queue[T]) Next() (*T, error) {
	q.start()
	if q.held != nil {
		q.free <- q.held
	}
	if q.held = <-q.full; q.held == nil {
		return nil, q.err
	}
	return q.held, nil
}

// Close lets the goroutine end. It does not wait for a call of fill that is under way.
func (q *Queue[T]) Close() error {
	q.close()
	return nil
}
