package failure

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

// ConfigError says that the configuration or a call's options are wrong, as opposed to the data.
// It lists every problem that was found, and makes a command exit with status 2.
type ConfigError struct {
	// Path names the configuration file. It may be empty.
	Path     string
	Problems []Problem
}

// Addf adds a problem.
func (e *ConfigError) Addf(line int, format string, args ...any) {
	e.Problems = append(e.Problems, Problem{Line: line, Message: fmt.Sprintf(format, args...)})
}

// OrNil returns e if it has any problem.
func (e *ConfigError) OrNil() error {
	if len(e.Problems) == 0 {
		return nil
	}
	return e
}

func (e *ConfigError) Error() string {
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
