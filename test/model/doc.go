// Package model plays random histories on Couplet and on a model of its documentation, and compares them after each command.
// The model is plain Go, and shares no code with the engine.
//
//	go test ./test/model -timeout 0 -rapid.checks 100 -rapid.seed 0
//
// searches further than the default. To cover a new feature:
//
//   - add its setting to the arrangement (arrangement_test.go, configuration_test.go);
//   - add its rule to the model: load_test.go, merge_test.go, departure_test.go, waiting_test.go (for constraints),
//     guards_test.go, or store in state_test.go (for triggers);
//   - add what people do to it (upstream_steps_test.go, user_steps_test.go);
//   - add a scenario that draws the setting and the steps (scenarios_test.go).
package model
