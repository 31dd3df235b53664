// The paths that hold tests, test helpers and test data, by the conventions of common languages.

const TEST_DIRS =
  'test,tests,Test,Tests,__tests__,testdata,test_data,test-data,e2e,__snapshots__,__mocks__,__fixtures__,testutil,testutils,test-utils,test_utils';

export const TEST_GLOBS = [
  `**/{${TEST_DIRS}}/**`,
  '**/{fixtures,fixture,expected,golden,snapshots,cases,testcases,test-cases,test_cases}/**/*.{json,jsonl,yaml,yml,toml,xml,txt,csv,tsv,out,in}',
  '**/{expected,expected[._-]*,*[._-]expected}.{json,yaml,yml,xml,txt,csv,out}',
  '**/*.expected',
  '**/spec/**/*.{rb,js,ts,lua}',
  '**/*.{test,test-d,snap,golden,bats}{,.*}',
  '**/*.spec.{js,jsx,mjs,cjs,ts,tsx}',
  '**/{test_*,conftest,tests}.py',
  '**/{test,tests}.rs',
  '**/*_{test,tests}.*',
  '**/*_spec.{rb,lua}',
  '**/*{Test,Tests}.{java,kt,cs}',
  '**/{setupTests,test-setup,test-utils,testUtils,test-helpers,test_helper,jest.setup,vitest.setup}.*',
  'test{,-*}.*',
];
