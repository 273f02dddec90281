package command

import (
	"errors"
	"io"
)

// Output starts a program as a full extraction does, and returns the name that messages give it and the bytes that it prints.
// Reading them ends in io.EOF only if the program succeeded. Close ends the program, and may be called during a Read.
func Output(argv []string, opts Options) (name string, output io.ReadCloser, err error) {
	if len(argv) == 0 || argv[0] == "" {
		return "", nil, errEmpty
	}
	d := &dataSet{name: programName(argv[0]), argv: argv, opts: opts}
	if err := d.start(nil); err != nil {
		return "", nil, err
	}
	return d.name, d.current.process, nil
}

var errEmpty = errors.New("the command is empty; give a program and its arguments")

// Close implements [io.Closer].
func (p *process) Close() error {
	p.stop()
	return nil
}
