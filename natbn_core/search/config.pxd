# The fields of `SearchConfig` that kernels read. It explains each.
cdef struct Config:
    int tries, most_arc_tries, most_losing_guesses, most_joined, most_inherited, small_family
    double guess_margin, least_loss, lookahead_loss, joined_loss, overtaking_steps
    int most_single_causals, tree_patience
    double far_behind, small_nat, least_misfit, cause_loss, rebuilt_deficit, polished_deficit, tree_work
    int sink_patience, lift_patience, wide_family, most_forced, most_recovering
    double deepest_loss, hopeless_reversal, regrown_deficit, explored_deficit
