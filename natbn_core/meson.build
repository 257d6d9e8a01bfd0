kernels = {
  'common': ['cholesky', 'cpu', 'lazy', 'scratch'],
  'counting': [
    'bitcount', 'cells', 'indexing', 'margins', 'merging', 'records', 'spreading', 'summing', 'table_terms',
  ],
  'inference': [
    'alignment', 'annealing', 'branching', 'chains', 'cutsets', 'cutting', 'derivatives', 'factoring', 'findings',
    'foresight', 'incomplete', 'junction', 'likeliest', 'log_ratios', 'observed', 'packed', 'pieces', 'planning',
    'propagation', 'proposals', 'sampling', 'sites', 'tallies', 'triangulation',
  ],
  'io': ['interning', 'scanner'],
  'nat': ['exploring', 'fit', 'passes', 'places', 'polishing', 'screening', 'search', 'starts', 'tree', 'values'],
  'nml': ['dependence', 'normalisers', 'partition', 'regret'],
  'prior': ['correlations', 'hierarchy', 'priors', 'seen', 'trend'],
  'search': [
    'climbing', 'cliques', 'guesses', 'moves', 'neighbours', 'operators', 'parents', 'penalties', 'reordering', 'rounds',
    'rules', 'scorer', 'state',
  ],
}

cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)
# Each lets a hot loop vectorise: the fitter's sums may be reordered, and the byte counters' loops may not be fused.
reorder = ['-fassociative-math', '-fno-signed-zeros']
flags = {
  'scratch': ['-DNATBN_SANITIZED=@0@'.format(get_option('b_sanitize').contains('address').to_int())],
  'passes': reorder, 'places': reorder, 'spreading': cc.get_supported_arguments('-fno-loop-unroll-and-jam'),
}

foreach folder, names : kernels
  foreach kernel : names
    py.extension_module(
      kernel, folder / kernel + '.pyx',
      cython_args: ['-I', meson.project_source_root()],
      c_args: flags.get(kernel, []),
      include_directories: 'common',
      dependencies: libm,
      subdir: 'natbn_core' / folder,
      install: true,
    )
    py.install_sources(folder / kernel + '.pyi', subdir: 'natbn_core' / folder)
  endforeach
endforeach

py.install_sources('arrays.py', 'py.typed', subdir: 'natbn_core')
