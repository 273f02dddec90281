//go:build !linux

package fingerprint

func onHugePages[T any](table []T) []T { return table }
