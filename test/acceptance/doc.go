// Package acceptance holds the tests of Couplet's behaviour, through its public API and on a real server.
//
// The tests tagged replay need successive OurAirports deliveries, one directory each, and
// a directory of samples with the folders pagila, parquet-testing and made:
//
//	COUPLET_DELIVERIES=dir COUPLET_SAMPLES=dir go test -tags replay -run TestReplay ./test/acceptance
package acceptance
