package scaffold

import "testing"

func TestWithoutPassword(t *testing.T) {
	for given, want := range map[string]string{
		"postgres://app:hunter2@db/app?sslmode=require":     "postgres://app@db/app?sslmode=require",
		"postgres://app:hun@t?er2@a:1,b:2/app":              "postgres://app@a:1,b:2/app",
		"postgresql:///app?pass%77ord=x&sslpassword=y":      "postgresql:///app",
		`host=db password = 'a b\' user=c' sslmode=require`: "host=db sslmode=require",
		`password=a\ b://c dbname='x y'`:                    "dbname='x y'",
		"postgres://app:hunter/2@db/app":                    "",
		"password=hunter 2":                                 "",
	} {
		if got, ok := WithoutPassword(given); ok != (want != "") || ok && got != want {
			t.Errorf("%s gives %q, %v; want %q", given, got, ok, want)
		}
	}
}

func TestMayHoldSecret(t *testing.T) {
	for text, want := range map[string]bool{
		"a?b.csv": false, "https://example.com/a.csv": false, "sftp://ada@example.com/a.csv": false,
		"https://example.com/a?sig=x": true, "https://token@example.com/a": true, "sftp://ada:x@example.com/a": true,
	} {
		if MayHoldSecret(text) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
