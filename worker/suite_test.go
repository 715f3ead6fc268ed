package worker_test

import (
	"sync"
	"testing"
)

// anyServer holds the tests that every kind of server must pass.
var anyServer = map[string]func(*env){
	"RoundTrip":              testRoundTrip,
	"ArbitraryFields":        testArbitraryFields,
	"BatchReceipts":          testBatchReceipts,
	"RefusedBatch":           testRefusedBatchLeavesNothing,
	"IdempotencyKey":         testIdempotencyKey,
	"Delay":                  testDelay,
	"Retention":              testRetention,
	"PartitionMismatch":      testPartitionMismatch,
	"SkipExisting":           testSkipExisting,
	"Bounds":                 testBounds,
	"Failures":               testFailures,
	"RetryAfter":             testRetryAfter,
	"WaitingTakesNoRoom":     testWaitingTakesNoRoom,
	"Middleware":             testMiddleware,
	"Drain":                  testDrain,
	"DrainTimeout":           testDrainTimeout,
	"Refusals":               testRefusals,
	"StreamDeleted":          testStreamDeleted,
	"ResumeOwn":              testResumeOwn,
	"ReclaimDead":            testReclaimDead,
	"RenewalKeepsWork":       testRenewalKeepsWork,
	"RenewalDoesNotSteal":    testRenewalDoesNotSteal,
	"TrimmedWhilePending":    testTrimmedWhilePending,
	"TrimmedWhileRunning":    testTrimmedWhileRunning,
	"LastAttemptsRunApart":   testLastAttemptsRunApart,
	"FormerOwnerIsRefused":   testFormerOwnerIsRefused,
	"Redrive":                testRedrive,
	"DeadLetterBlocked":      testDeadLetterBlocked,
	"OrderInProcess":         testOrderInProcess,
	"OrderAcrossWorkers":     testOrderAcrossWorkers,
	"TakeoverKeepsOrder":     testTakeoverKeepsOrder,
	"BackoffSurvivesHandoff": testBackoffSurvivesHandoff,
	"Follow":                 testFollow,
	"FollowGaps":             testFollowGaps,
	"Signals":                testSignals,
}

// singleServer holds those that need one address, to put a faulty link before it or to add a user.
var singleServer = map[string]func(*env){
	"LostPublishReply":    testLostPublishReply,
	"LostReadReply":       testLostReadReply,
	"CutOffOwnerIsFenced": testCutOffOwnerIsFenced,
	"AccessRules":         testAccessRules,
	"Resubscribe":         testResubscribe,
}

// runSuite runs the tests all at once, because they mostly wait.
func runSuite(t *testing.T, url string, suites ...map[string]func(*env)) {
	var wg sync.WaitGroup
	for _, suite := range suites {
		for name, test := range suite {
			wg.Go(func() { t.Run(name, func(t *testing.T) { test(newEnv(t, url)) }) })
		}
	}
	wg.Wait()
}
