"""From a data set to λ̂.

`plan` picks each loss's route. The route makes a profile: the examples' losses as a function of λ.
`solve` searches the profiles, for all risks and groups.
"""
