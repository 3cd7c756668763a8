"""The suite. One path: corpus, case, oracle, golden store, model, worker, judge, report."""
