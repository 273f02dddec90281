package config

import (
	"fmt"
	"strings"
)

// Problem is one thing wrong with a configuration, in itself or against the database.
type Problem struct {
	// Line is 0 where no line is at fault.
	Line    int
	Message string
}

// Error is every problem found in one go. It is what makes a command exit with status 2.
type Error struct {
	// Path names the configuration file. Code that does not know it leaves it empty.
	Path     string
	Problems []Problem
}

// Errorf returns an Error with one problem.
func Errorf(line int, format string, args ...any) *Error {
	e := &Error{}
	e.Addf(line, format, args...)
	return e
}

// Addf adds a problem.
func (e *Error) Addf(line int, format string, args ...any) {
	e.Problems = append(e.Problems, Problem{Line: line, Message: fmt.Sprintf(format, args...)})
}

// OrNil returns e if it has any problem.
func (e *Error) OrNil() error {
	if len(e.Problems) == 0 {
		return nil
	}
	return e
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		place := e.Path
		if p.Line > 0 {
			place = strings.TrimSpace(fmt.Sprintf("%s line %d", e.Path, p.Line))
		}
		lines[i] = strings.TrimPrefix(place+": "+p.Message, ": ")
	}
	return strings.Join(lines, "\n")
}
