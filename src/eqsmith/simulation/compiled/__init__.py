"""The compiled integrator. One kernel interprets any model, so nothing is compiled per model.

Every value is a row of lanes: copies of the problem with other starts or parameters, which take
the same steps. Their differences are the sensitivities that a fit needs.
"""
