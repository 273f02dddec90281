// Package types defines the plain data that a couplet.Client takes and returns.
//
// The package couplet has an alias for each name, so a program needs no import of this one.
// The JSON forms are those that the couplet command and the console's API print.
package types
