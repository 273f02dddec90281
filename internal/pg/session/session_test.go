package session

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

// configError depends on pgx's wording, so this test fails if an upgrade of pgx changes it.
func TestConfigErrorsNameAFileButNeverThePassword(t *testing.T) {
	missing := filepath.ToSlash(filepath.Join(t.TempDir(), "missing"))
	for _, settings := range []string{"sslmode=verify-full sslrootcert=", "service=feeds servicefile="} {
		_, err := Connections("host=localhost password=hunter2 " + settings + "'" + missing + "'")
		if err == nil || !strings.Contains(err.Error(), missing) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", settings, err)
		}
	}
	if _, err := Connections("postgres://user:hunter2@localhost:port/db"); !errors.Is(err, ErrInvalidURL) {
		t.Errorf("got %v, want ErrInvalidURL", err)
	}
}
