// Package modeltest holds the model test of the import. It draws a schema, a role, a manifest, files and
// a tuning, and asserts that Longshore leaves what plain SQL leaves, one statement for each row.
//
// The plain SQL is in the folder oracle. It reads the manifest itself, and shares nothing with the engine.
// What can be drawn is listed in the files features_*_test.go. To test something new, add a feature there.
package modeltest
