project(
  'natbn', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release'],
)

py = import('python').find_installation(pure: false)

add_project_arguments(
  '-Xlanguage_level=3', '-Xboundscheck=False', '-Xwraparound=False', '-Xcdivision=True',
  '-Xinitializedcheck=False', '-Xautotestdict=False', '-Xauto_pickle=False',
  language: 'cython',
)
# Neither flag changes a result. Both let loops with a square root or a comparison vectorise.
add_project_arguments('-fno-math-errno', '-fno-trapping-math', language: 'c')

# Meson excludes by exact path, so each subpackage's cache is named.
packages = [
  'cli', 'data', 'data/files', 'drawing', 'estimators', 'evaluation', 'families', 'formats', 'inference',
  'inference/analysis', 'inference/approximate', 'inference/exact', 'learning', 'learning/binning', 'learning/missing',
  'learning/pooling', 'learning/search', 'model', 'nml', 'reports', 'scores',
]
caches = ['__pycache__']
foreach package : packages
  caches += package / '__pycache__'
endforeach
install_subdir('natbn', install_dir: py.get_install_dir(), exclude_directories: caches)
subdir('natbn_core')
