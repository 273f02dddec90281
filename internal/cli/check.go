package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) check() *cobra.Command {
	var offline bool
	command := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration against the database and the sources",
		Long: `Check reports every problem at once, each with its line in the configuration, and changes nothing.
It exits with 2 if any problem is an error, and with 0 if there are only warnings and notes.`,
		Example: `  couplet check
  couplet check -c feeds/couplet.yaml --vars production.env
  couplet check --offline`,
		Args: arguments(0, 0),
		Run: func(command *cobra.Command, _ []string) {
			findings, err := a.findings(command.Context(), offline)
			if err != nil {
				a.fail("", nil, err)
				return
			}
			for _, f := range findings {
				if f.Severity == "error" {
					a.status = exitUsage
				}
			}
			if a.json {
				_ = objects(a.out, findings)
			} else {
				a.out.findings(a.config, findings)
			}
		},
	}
	command.Flags().BoolVar(&offline, "offline", false, "validate the file alone, with no database, no source and no values for its variables")
	return command
}

// findings runs the check.
func (a *app) findings(ctx context.Context, offline bool) ([]couplet.Finding, error) {
	opts, err := a.options()
	if err != nil {
		return nil, err
	}
	if offline {
		return a.problems(couplet.Validate(a.config, opts))
	}
	client, err := couplet.Open(a.config, opts)
	if err != nil {
		return a.problems(err)
	}
	defer client.Close()
	return client.Check(ctx)
}

// problems lists what keeps the configuration from being read at all.
func (a *app) problems(err error) ([]couplet.Finding, error) {
	invalid, ok := errors.AsType[*couplet.ConfigError](err)
	if !ok {
		return nil, err
	}
	var findings []couplet.Finding
	for i, p := range invalid.Problems {
		f := couplet.Finding{Severity: "error", Line: p.Line, Message: p.Message}
		if invalid.Path == a.varsFile {
			alone := couplet.ConfigError{Path: invalid.Path, Problems: invalid.Problems[i : i+1]}
			f.Line, f.Message = 0, alone.Error()
		}
		findings = append(findings, f)
	}
	return findings, nil
}

func (s *screen) findings(path string, findings []couplet.Finding) {
	count := map[string]int64{}
	for _, f := range findings {
		place, message := path, f.Message
		if f.Line > 0 {
			place = fmt.Sprintf("%s line %d", path, f.Line)
		}
		if f.Stream != "" {
			message = f.Stream + ": " + message
		}
		s.paragraph("", place+": "+f.Severity+": "+message)
		count[f.Severity]++
	}
	if count["error"]+count["warning"] == 0 {
		s.line("%s: no problems found", path)
		return
	}
	s.line("%s, %s", counted(count["error"], "error"), counted(count["warning"], "warning"))
}
