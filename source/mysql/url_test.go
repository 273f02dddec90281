package mysql

import (
	"strings"
	"testing"
)

func TestCleartextPasswordsNeedTLS(t *testing.T) {
	const address = "mysql://ann:s3cret@localhost/db?allowCleartextPasswords="
	for rest, want := range map[string]bool{"true&tls=true": true, "1&ssl-mode=required": true, "true&ssl-mode=VERIFY_CA": true, "false": false} {
		if config, err := parseURL(address + rest); err != nil || config.AllowCleartextPasswords != want {
			t.Errorf("%s: got %v, want the setting to be %t", rest, err, want)
		}
	}
	for _, rest := range []string{"true", "true&tls=preferred", "true&tls=true&ssl-mode=disabled", "true&socket=/s", "maybe&tls=true"} {
		if _, err := parseURL(address + rest); err == nil || !strings.Contains(err.Error(), "allowCleartextPasswords") {
			t.Errorf("%s: got %v", rest, err)
		}
	}
}
