package remote

import "testing"

func TestRedact(t *testing.T) {
	const invalid = "an invalid URL"
	for location, want := range map[string]string{
		"feeds/a?b.csv": "feeds/a?b.csv",
		"https://ann:s3cr3t@host:8443/a.csv?sig=s3cr3t#s3cr3t": "https://host:8443/a.csv",
		"https://s3cr3t@host/a.csv;jsessionid=s3cr3t":          "https://host/a.csv",
		"sftp://ann@corp:s3cr3t@host/a%0Ab.csv":                "sftp://host/a%0Ab.csv",
		"https://host/data@2/a.csv":                            "https://host/data@2/a.csv",
		"https://ann:s3cr3t/x@host/a.csv":                      invalid,
		"https://ann:12/s3cr3t@host/a.csv":                     invalid,
		"https://ann:x@s3cr3t#y@host/a.csv":                    invalid,
		"https://ann:s3cr3t%@host/a.csv":                       invalid,
		"https:///a.csv":                                       invalid,
	} {
		if got := Redact(location); got != want {
			t.Errorf("Redact(%q) = %q, want %q", location, got, want)
		}
	}
}
