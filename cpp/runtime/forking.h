// Keeping the core usable in a forked child, which inherits no thread but the one that forked.
//
// Two things would make a child hang. OpenMP keeps idle threads for each thread that has led a
// team, and would wait for them. And a team at work may hold a lock in OpenBLAS, which nobody in
// the child would release. So a fork waits for the teams at work, and then ends the idle threads.
// Parent and child each start new ones for their next team.
#pragma once

namespace dbn::forking {

// Call this from the thread that is about to fork. No team starts until `finish` is called.
void prepare();
// Call this after the fork, in both processes.
void finish();

// Makes forks wait while any instance lives.
class Postponement {
 public:
  Postponement();
  ~Postponement();
  Postponement(const Postponement&) = delete;
};

}  // namespace dbn::forking
