package config

import (
	"strconv"
	"strings"
	"time"
)

var (
	signedDuration = scalar("a length of time, such as 90s, -5m, 24h or 7d", func(s string) (time.Duration, bool, string) {
		length, ok := parseDuration(s)
		return length, ok, ""
	})
	duration = signedDuration.then(func(d *decoder, n node, length *time.Duration) {
		if *length < 0 || n.text == "0" || n.text == "0s" {
			d.refuse(n, "must be more than zero")
		}
	})
)

func parseDuration(s string) (time.Duration, bool) {
	if days, ok := strings.CutSuffix(s, "d"); ok {
		n, err := strconv.ParseInt(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err == nil
	}
	length, err := time.ParseDuration(s)
	return length, err == nil
}
