// Package faults holds the long tests, which make test-long runs: the couplet command against lost connections,
// killed processes, crashed servers, full disks, a busy application, restores, poolers and TLS.
package faults
