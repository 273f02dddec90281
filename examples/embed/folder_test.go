package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/sourcetest"
)

func TestConformance(t *testing.T) {
	sourcetest.Run(t, sourcetest.Fixture{
		NoNull: true,
		New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
			dir := t.TempDir()
			for _, row := range rows {
				path := filepath.Join(dir, fmt.Sprintf("%d-%s.txt", row.ID, row.Name))
				if err := os.WriteFile(path, []byte(*row.Note), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			return sourcetest.Upstream{Open: func(ctx context.Context) (source.DataSet, error) {
				return openFolder(ctx, source.Settings{Values: map[string]string{"path": dir}})
			}}
		},
	})
}
